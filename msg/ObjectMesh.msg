# A completed object as a closed mesh that faces outward, in the frame of the array's header.

uint32 id                     # as in CompletedObject
uint32 track_id
shape_msgs/Mesh mesh          # at most 1,500 triangles
geometry_msgs/Point centroid  # of the enclosed volume
float64 volume                # in cubic metres
