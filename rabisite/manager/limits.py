"""What both Managers allow a plan, or a piece of feedback, to carry."""

from rabisite.access.policy import MIB

FILE_COUNT = 8
FILE_SIZE = 10 * MIB
FILES_SIZE = 25 * MIB
