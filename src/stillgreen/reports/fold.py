# SHIM: use stillgreen.reports.session_fold
from stillgreen.reports.session_fold import fold_session as fold_session
