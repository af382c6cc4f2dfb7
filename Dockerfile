# docker build -t pointsea_ros .
# docker run --rm -it --net host --ipc host pointsea_ros    (add --gpus all for a GPU)
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base

WORKDIR /ws
COPY package.xml requirements.txt src/pointsea_ros/
RUN apt-get update \
 && apt-get install -y --no-install-recommends python3-venv libusb-1.0-0 libgl1 libegl1 \
 && rosdep update --rosdistro "$ROS_DISTRO" \
 && rosdep install -y --from-paths src --ignore-src \
 && rm -rf /var/lib/apt/lists/*

# The distribution's messages were compiled against numpy 1.
RUN python3 -m venv --system-site-packages /opt/venv \
 && /opt/venv/bin/pip install --no-cache-dir -r src/pointsea_ros/requirements.txt open3d "numpy<2"

COPY . src/pointsea_ros
RUN . "/opt/ros/$ROS_DISTRO/setup.sh" && colcon build && rm -rf build log \
 && sed -i 's|^exec|source /ws/install/setup.bash\nexec|' /ros_entrypoint.sh
ENV PATH=/opt/venv/bin:$PATH

CMD ["ros2", "launch", "pointsea_ros", "complete.launch.py"]
