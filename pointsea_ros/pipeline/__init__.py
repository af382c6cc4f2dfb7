"""What happens to one message, without ROS: decode, locate, split, complete, encode."""
