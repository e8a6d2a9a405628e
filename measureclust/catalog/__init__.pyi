from .mixtures import marron_wand as marron_wand
from .mixtures import wand_jones as wand_jones
from .ward import ward_exponential as ward_exponential
from .ward import ward_separated_but_bad as ward_separated_but_bad
from .ward import ward_separated_not_optimal as ward_separated_not_optimal
