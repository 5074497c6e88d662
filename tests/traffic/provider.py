"""A scripted model on a server of its own, standing in for a user's provider."""

from recorder.model.endpoint import Endpoint
from recorder.traffic.protocols.lookup import model_request
from recorder.traffic.scripted import ScriptedModel
from recorder.traffic.server import ModelServer


class Provider(ModelServer):
    def __init__(self, script, cwd, workspace=None):
        super().__init__(self._noted)
        self.model = ScriptedModel(script, cwd, workspace)
        self.endpoint = Endpoint(self.url, scripted=True)
        self.requests, self.headers = [], []

    @property
    def usage(self):
        return self.model.usage

    def _noted(self, sent):
        if request := model_request(sent.path, sent.decoded_body()):
            self.requests.append(request)
            self.headers.append(sent.headers)
        return self.model(sent)

    def __exit__(self, *_):
        self.model.close()
        super().__exit__()
