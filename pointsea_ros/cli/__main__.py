"""`python -m pointsea_ros.cli`, which is how torchrun starts the command."""

from pointsea_ros.cli import main

if __name__ == "__main__":
    main()
