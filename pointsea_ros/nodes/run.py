"""Starts a node, spins it, and ends it cleanly."""

import os
import signal
import sys
from importlib import import_module
from threading import Event

from pointsea_ros.cores import share_cores


def run(module: str, node_class: str) -> int:
    """Takes the node by name, so that signals are handled before the slow imports begin."""
    spinning, stop = Event(), Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # During start-up there is nothing to save, and compiled imports do not unwind well.
        signal.signal(number, lambda *_: stop.set() if spinning.is_set() else os._exit(0))

    share_cores()
    import rclpy
    from rclpy.exceptions import ParameterException
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.lifecycle import TransitionCallbackReturn
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = getattr(import_module(module), node_class)()
    except ParameterException as error:
        print(f"error: {error.args[0]}", file=sys.stderr)
        return 1
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    if node.settings.current.autostart:
        if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
            return 1
        node.trigger_activate()

    spinning.set()
    while not stop.is_set():
        executor.spin_once(timeout_sec=0.1)
    node.on_shutdown(None)
    node.destroy_node()
    rclpy.shutdown()
    return 0
