# Every parameter of the nodes, at its default. Copy this file and pass it as params_file.
/**/completion:
  ros__parameters:
    # These four are read when the node is configured. The rest can change at any time.
    model: default     # a shipped model's name, or a path to one from `pointsea train`
    device: auto       # auto, cpu, cuda or cuda:N
    threads: 0         # CPU threads; 0 is one for each core, up to 4
    autostart: true    # false leaves configuring and activating to a lifecycle manager

    # The field that tells objects apart. Empty takes the first of instance, instance_id,
    # object_id, cluster_id and label. A cloud with none of them is one object.
    instance_field: ""
    # Negative ids are always background. So is 0, except in cluster_id, unless you list your own.
    # background_ids: [0, 1]

    # A field with each point's class. Each object gets its commonest, and that class's name.
    class_field: ""
    # class_names: [unknown, mug, bottle]

    # Where the sensor is. Empty takes the cloud's own frame, unless that is map, odom, base_link
    # or the like: then it takes tf's sensor if there is just one, and otherwise does without.
    sensor_frame: ""
    # A frame whose z axis is up. Empty takes odom, map, world, base_footprint or base_link if tf
    # has one, and otherwise does without.
    gravity_frame: ""
    tf_timeout: 0.2    # seconds to wait for tf that is late, before doing without

    gather_time: 0.02  # seconds that a one-object cloud waits for more with the same stamp

    track_timeout: 1.0 # seconds that an object keeps its track_id, and its place in MoveIt, unseen
    fuse_views: false  # fuse the views of a still object before completing it; needs odom or map

/**/segment:
  ros__parameters:
    autostart: true    # these four are as above
    sensor_frame: ""
    gravity_frame: ""
    tf_timeout: 0.2

    mask_tolerance: 0.015  # seconds by which a mask's stamp may differ from its depth image's
    cluster_gap: 0.0       # without masks: metres that tell objects apart; 0 fits it to the scene

    # Only what is inside this box: the least x, y and z, then the greatest.
    # workspace: [0.2, -0.5, 0.0, 0.9, 0.5, 0.6]
    workspace_frame: ""    # the box's tf frame; empty is the cloud's own

/**/scene:
  ros__parameters:
    model: scene       # these seven are as for completion
    device: auto
    threads: 0
    autostart: true
    sensor_frame: ""
    gravity_frame: ""
    tf_timeout: 0.2

    full_resolution: false  # true puts every observed point in ~/cloud, with its label

    # These three are read when the node is configured.
    map_frame: ""           # a frame whose z axis is up; empty takes map, world or odom
    map_resolution: 0.08    # a voxel's side and a grid cell's, in metres
    map_voxels: 1000000     # past this many, those farthest from the sensor are forgotten

    map_period: 1.0         # seconds between publications of the map and the grid
    robot_height: 1.5       # metres; what is higher above the floor is no obstacle
