from .checks import Findings as Findings
from .checks import check as check
from .metrics import Scores as Scores
from .metrics import confusion as confusion
from .ranking import Ranking as Ranking
from .ranking import judge_candidates as judge_candidates
from .ranking import judge_prediction as judge_prediction
