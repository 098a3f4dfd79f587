"""Shows what an advisor would be sent."""

import click

from stillgreen.advisor.jev import base_url, model_name
from stillgreen.advisor.request import Request
from stillgreen.cli.common import print_json
from stillgreen.core.settings import Jev
from stillgreen.util.format import plural
from stillgreen.util.text import printable


def show_requests(requests: list[Request], settings: Jev, as_json: bool) -> None:
    """Print the body of each request that has a question, and say where it would go."""
    address = settings.advisor or f"{base_url(settings)}/v1/systemone"
    model = model_name(settings)
    asking = [request for request in requests if request.questions]
    bodies = [{"state": request.state, "model": model, "questions": request.questions} for request in asking]
    if as_json:
        print_json({"to": address, "requests": bodies})
        return
    for body in bodies:
        print_json(body)
    click.echo(f"{plural(len(bodies), 'request')} would go to {printable(address)}. Nothing was sent.", err=True)
