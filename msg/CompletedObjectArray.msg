# Every object of one frame. If a frame's clouds arrive apart, each array holds all of them so far.

std_msgs/Header header  # the input's
CompletedObject[] objects
