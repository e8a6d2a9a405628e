from .mixtures import marron_wand as marron_wand
from .mixtures import wand_jones as wand_jones
