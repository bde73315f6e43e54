"""The operations a user can do, and who may: the only thing that the front ends call."""
