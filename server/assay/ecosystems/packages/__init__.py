"""Package managers: what their manifests require, what is installed, and how to install."""
