from .assignment import assign as assign
from .boosting import BoostedTrees as BoostedTrees
from .diverse_density import EMDD as EMDD
from .head import Head as Head
from .head import fit_head as fit_head
from .instances import Instances as Instances
from .kernel_svm import KernelSVM as KernelSVM
from .mi_svm import MISVM as MISVM
