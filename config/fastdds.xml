<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's own shared memory is 512 KB, so it loses a camera's best-effort clouds. This adds 32 MB.
  The built-in transports stay, so the network and its limits are as ROS set them.
  The publisher needs it too: export FASTRTPS_DEFAULT_PROFILES_FILE for your driver.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_clouds</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="pointsea_ros" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_clouds</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
