"""Plays a bag or a data set through the nodes that it needs, again and again, with RViz."""

from ament_index_python import get_package_share_path
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

from launch import LaunchDescription


def generate_launch_description():
    complete = get_package_share_path("pointsea_ros") / "launch/complete.launch.py"
    return LaunchDescription(
        [
            DeclareLaunchArgument("source", description="A bag, KITTI, ScanNet or depth frames."),
            DeclareLaunchArgument(
                "loop", default_value="true", description="Play it again and again."
            ),
            DeclareLaunchArgument("rviz", default_value="auto", description="true, false or auto."),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(complete)),
                launch_arguments=[("bag", LaunchConfiguration("source"))],
            ),
        ]
    )
