"""The optional decision model. It is asked typed questions and answers with probabilities; code decides the rest."""
