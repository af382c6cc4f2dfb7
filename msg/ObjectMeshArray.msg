# The mesh of every completed object of one frame.

std_msgs/Header header  # the input's
ObjectMesh[] meshes
