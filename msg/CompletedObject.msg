# One object, in the frame of the array's header.

# The first two are completed. With any other, `cloud` is the segment's own valid points.
string STATUS_COMPLETED="completed"
string STATUS_UNFAMILIAR="unfamiliar"
string STATUS_TOO_FEW_POINTS="too_few_points"
string STATUS_FLAT="flat"
string STATUS_TOO_SMALL="too_small"
string STATUS_TOO_LARGE="too_large"

uint32 id                      # the input's instance id; unique within a frame
uint32 track_id                # stays with the object from frame to frame; 0 if not completed
int32 class_id                 # -1 without a class_field
string class_name              # empty without class_names

sensor_msgs/PointCloud2 cloud  # x y z, normal_x normal_y normal_z, rgb, instance, confidence, observed

geometry_msgs/Pose pose        # the oriented box's centre and axes; z is up, where up is known
geometry_msgs/Vector3 size     # the box's whole lengths, in metres

float32 confidence             # 0 to 1: the predicted points' mean confidence
string status
