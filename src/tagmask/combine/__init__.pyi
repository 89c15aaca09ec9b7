from .claims import claim_objects as claim_objects
from .detail import colour_detail as colour_detail
from .outlining import outline as outline
from .placing import place as place
from .priors import apply_prior as apply_prior
from .random_field import alpha_expansion as alpha_expansion
from .random_field import potts_energy as potts_energy
from .voting import vote as vote
