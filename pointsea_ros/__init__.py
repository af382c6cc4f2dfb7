# Lets `pointsea_ros.msg`, which is generated into the install space, be found from the checkout.
__path__ = __import__("pkgutil").extend_path(__path__, __name__)
