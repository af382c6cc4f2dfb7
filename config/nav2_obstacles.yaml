# Merge into your Nav2 parameters, and add completed_objects to the costmap's `plugins`.
local_costmap:
  local_costmap:
    ros__parameters:
      completed_objects:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: sensor completed
        # Your raw cloud clears what has gone, which predictions must never do.
        sensor:
          topic: /points
          data_type: PointCloud2
          marking: false
          clearing: true
          max_obstacle_height: 2.0
        completed:
          topic: /completion/cloud
          data_type: PointCloud2
          marking: true
          clearing: false           # a ray to a predicted far side would clear the object's inside
          min_obstacle_height: 0.05
          max_obstacle_height: 2.0  # the default of 0 ignores every point
          obstacle_max_range: 10.0
