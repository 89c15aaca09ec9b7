from .clouds import read_cloud as read_cloud
from .folder import read_dataset as read_dataset
from .images import read_image as read_image
from .masks import PALETTE as PALETTE
from .masks import write_mask as write_mask
from .output import OutputFolder as OutputFolder
from .ply import write_ply as write_ply
from .tags import write_tags as write_tags
