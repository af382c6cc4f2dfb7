"""Cloud files, PointCloud2 bytes and transforms. Nothing here imports ROS."""
