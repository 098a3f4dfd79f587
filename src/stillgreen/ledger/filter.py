# SHIM: use stillgreen.ledger.api and stillgreen.ledger.gate
from stillgreen.ledger.api import Ledger as Ledger
from stillgreen.ledger.gate import Gate as Gate
