"""Starts the completion node and, if asked, the scene, the segmenter, a recording and RViz."""

import json
import os
import subprocess
from pathlib import Path

from ament_index_python import (
    get_package_prefix,
    get_package_share_path,
    get_packages_with_prefixes,
)
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

CONFIG = get_package_share_path("pointsea_ros") / "config"
POINTSEA = str(Path(get_package_prefix("pointsea_ros"), "lib/pointsea_ros/pointsea"))

# An empty value leaves the choice to the recording, or else to the parameter file.
ARGUMENTS = {
    "input": ("", "The PointCloud2 topic. [points]"),
    "model": ("", "A shipped model's name, or a path."),
    "device": ("", "auto, cpu, cuda or cuda:N."),
    "params_file": (str(CONFIG / "completion.yaml"), "The nodes' parameters."),
    "namespace": ("", "A namespace for the nodes and their topics."),
    "use_sim_time": ("", "true to take the time from /clock. [true with a bag]"),
    "rviz": ("false", "Also open RViz: true, false, or auto for wherever it can run."),
    "fixed_frame": ("", "The tf frame that RViz draws in. [base_link]"),
    "segment": ("", "Find the objects in the input first. [true with depth or mask]"),
    "depth": ("", "A depth Image topic, or its /compressedDepth, in place of input."),
    "camera_info": ("", "The depth image's CameraInfo topic. [beside the image]"),
    "mask": ("", "An Image topic of instance ids, from your own segmenter."),
    "boxes": ("", "A MarkerArray topic of the objects' boxes, for a model from a benchmark."),
    "scene": ("", "Also complete the whole room, and map it. [true with a room's recording]"),
    "moveit": ("false", "Send collision objects to MoveIt's /collision_object."),
    "bag": ("", "A bag or a data set to play."),
    "loop": ("false", "Play it again and again."),
    "rate": ("1.0", "Its speed."),
}


def look_into(bag, topic):
    """The command runs in the nodes' own Python, which may have libraries that launch's has not."""
    command = [POINTSEA, "info", bag, *(["--topic", topic] if topic else [])]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr.strip())
    return json.loads(result.stdout)


def transport(environment):
    """Our Fast DDS profile for large clouds, unless the user has set Fast DDS up themselves."""
    names = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
    has_own = any(map(environment.get, (*names, "FASTDDS_BUILTIN_TRANSPORTS")))
    if has_own or any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        return {}
    return dict.fromkeys(names, str(CONFIG / "fastdds.xml"))


def actions(context):
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}

    def is_on(name):
        return IfCondition(given[name] or "false").evaluate(context)

    def default(**values):
        given.update({name: str(value) for name, value in values.items() if not given[name]})

    def absolute(topic):
        return str(Path("/", given["namespace"], topic))

    # launch would only warn, and run with other parameters than were asked for.
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():
        raise FileNotFoundError(f"params_file {params_file} does not exist")

    view, classes, bag = "complete", {}, str(Path(given["bag"]).expanduser())
    if given["bag"]:
        found = look_into(bag, given["depth"] or given["input"])
        default(**{"depth" if found["camera_info"] else "input": found["topic"]})
        default(camera_info=found["camera_info"], fixed_frame=found["fixed_frame"])
        default(use_sim_time=True, segment=found["needs_segmenting"] or bool(given["mask"]))
        view = "street" if found["is_street"] else "room"
        default(scene=found["is_room"])
        if not is_on("segment"):
            default(boxes=found["boxes"])
            classes = {name: found[name] for name in ("class_field", "class_names") if found[name]}
    beside_depth = Path(given["depth"].removesuffix("/compressedDepth")).parent / "camera_info"
    default(segment=bool(given["depth"] or given["mask"]), camera_info=beside_depth)
    default(input="points", fixed_frame="base_link")
    if given["rviz"] == "auto":
        has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        given["rviz"] = str(bool(has_display) and "rviz2" in get_packages_with_prefixes())

    time = {"use_sim_time": is_on("use_sim_time")} if given["use_sim_time"] else {}
    model = {n: ParameterValue(given[n], value_type=str) for n in ("model", "device") if given[n]}
    segments = "segment/cloud" if is_on("segment") else given["input"]

    environment = transport(context.environment)

    def node(name, parameters, remappings):
        return Node(
            package="pointsea_ros",
            executable=f"{name}_node",
            name=name,
            namespace=given["namespace"],
            parameters=[params_file, time | parameters],
            remappings=list(remappings.items()),
            output="screen",
            additional_env=environment,
            on_exit=Shutdown(),
        )

    moveit = {"~/collision_objects": "/collision_object"} if is_on("moveit") else {}
    boxes = {"~/boxes": given["boxes"]} if given["boxes"] else {}
    started = [node("completion", model | classes, {"~/input": segments} | boxes | moveit)]
    inputs = ("depth", "camera_info") if given["depth"] else ("input",)
    if is_on("scene"):
        # A street is no room: the node maps the completed objects wherever it has no room to map.
        frames = {f"~/{name}": given[name] for name in inputs}
        sources = {"~/objects": "completion/objects"} | ({} if view == "street" else frames)
        device = {name: value for name, value in model.items() if name == "device"}
        started.append(node("scene", device, sources))
    if is_on("segment"):
        started.append(
            node("segment", {}, {f"~/{n}": given[n] for n in (*inputs, "mask") if given[n]})
        )
    if given["bag"]:
        command = [POINTSEA, "play", bag, "--rate", given["rate"]]
        command += ["--loop"] if is_on("loop") else []
        for topic in {segments, given["depth"] or given["input"]}:
            command += ["--wait-for", absolute(topic)]
        started.append(
            ExecuteProcess(cmd=command, name="player", output="screen", additional_env=environment)
        )
    if is_on("rviz"):
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"],
            arguments=["-d", str(CONFIG / f"{view}.rviz"), "-f", given["fixed_frame"]],
            parameters=[time],
            remappings=[("completion/input", segments)],
            additional_env=environment,
        )
        started.append(rviz)
    return started


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=actions)])
