"""Starts the completion node and, if asked, RViz."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

CONFIG = Path(__file__).resolve().parents[1] / "config"

# An empty value leaves the choice to the parameter file.
ARGUMENTS = {
    "input": ("points", "The PointCloud2 topic of partial objects."),
    "model": ("", "A shipped model's name, or a path."),
    "device": ("", "auto, cpu, cuda or cuda:N."),
    "params_file": (str(CONFIG / "completion.yaml"), "The node's parameters."),
    "namespace": ("", "A namespace for the node and its topics."),
    "use_sim_time": ("", "true to take the time from /clock, as when playing a bag."),
    "rviz": ("false", "Also open RViz."),
    "fixed_frame": ("base_link", "The tf frame that RViz draws in."),
}


def nodes(context):
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    # launch would only warn, and run with other parameters than were asked for.
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():
        raise FileNotFoundError(f"params_file {params_file} does not exist")

    def overrides(**types):
        return {
            name: ParameterValue(LaunchConfiguration(name), value_type=kind)
            for name, kind in types.items()
            if given[name]
        }

    return [
        Node(
            package="pointsea_ros",
            executable="completion_node",
            name="completion",
            namespace=given["namespace"],
            parameters=[params_file, overrides(model=str, device=str, use_sim_time=bool)],
            remappings=[("~/input", given["input"])],
            output="screen",
            on_exit=Shutdown(),
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"],
            arguments=["-d", str(CONFIG / "complete.rviz"), "-f", given["fixed_frame"]],
            parameters=[overrides(use_sim_time=bool)],
            remappings=[("completion/input", given["input"])],
            condition=IfCondition(given["rviz"]),
        ),
    ]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
