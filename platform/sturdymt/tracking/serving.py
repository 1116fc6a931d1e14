"""What `mlflow models serve` runs. Each registered model holds a copy of this file, so it uses only the public API."""

from typing import Any

import mlflow

from sturdymt import api


class Served(mlflow.pyfunc.PythonModel):  # type: ignore[misc,name-defined]
    def load_context(self, context: Any) -> None:
        self._model = api.load(context.artifacts["model"], **context.model_config)

    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]  # MLflow would enforce hints
        return self._model.translate(model_input.iloc[:, 0].fillna("").tolist())


mlflow.models.set_model(Served())
