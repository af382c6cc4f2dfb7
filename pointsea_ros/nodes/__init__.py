"""The rclpy nodes: messages in, one call into `pipeline`, messages out."""
