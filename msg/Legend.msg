# What the `label` field of the scene's and the map's clouds means. A label is an index here.

string[] class_names
std_msgs/ColorRGBA[] colors
