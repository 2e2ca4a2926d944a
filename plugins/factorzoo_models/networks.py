"""The torch modules of the LSTM models. Their attribute names are the keys of the stored weights."""

import torch
from torch import Tensor, nn

from factorzoo.training import Floats32

_CPU_BATCH_SIZE = 256  # examples whose states fit in the CPU cache; a whole day at once is a third slower
_CORRELATION_EPSILON = 1e-16  # keeps the correlation and its gradient finite for a constant input


class Attention(nn.Module):
    """M = tanh(W H), a = softmax(w'M), r = H a', h* = tanh(Wp r + Wx h_last)."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.keys = nn.Linear(hidden_size, hidden_size, bias=False)  # W
        self.query = nn.Linear(hidden_size, 1, bias=False)  # w
        self.pooled = nn.Linear(hidden_size, hidden_size, bias=False)  # Wp
        self.last = nn.Linear(hidden_size, hidden_size, bias=False)  # Wx

    def compute_weights(self, states: Tensor) -> Tensor:
        """Return the attention weights, history x example x 1, of `states`, history x example x hidden."""
        return torch.softmax(self.query(torch.tanh(self.keys(states))), dim=0)

    def forward(self, states: Tensor) -> Tensor:
        pooled = (self.compute_weights(states) * states).sum(dim=0)
        return torch.tanh(self.pooled(pooled) + self.last(states[-1]))


class LstmNetwork(nn.Module):
    """One LSTM layer, optional attention, dropout, and a dense layer with one output."""

    def __init__(self, feature_count: int, hidden_size: int, dropout: float, *, attention: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(feature_count, hidden_size)
        self.attention = Attention(hidden_size) if attention else None
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(hidden_size, 1)

    def forward(self, windows: Tensor) -> Tensor:
        if len(windows) > _CPU_BATCH_SIZE and windows.is_cpu:
            return torch.cat([self.forward(batch) for batch in torch.split(windows, _CPU_BATCH_SIZE)])
        states, (final_states, _) = self.lstm(windows.transpose(0, 1))
        encoding = final_states[0] if self.attention is None else self.attention(states)
        output: Tensor = self.head(self.dropout(encoding))
        return output.squeeze(1)

    def negate_output(self) -> None:
        """Negate the parameters of the output layer, in place."""
        with torch.no_grad():
            for parameter in self.head.parameters():
                parameter.neg_()

    def compute_attention_weights(self, windows: Floats32) -> Floats32:
        """Return the attention weights, example x history, of `windows`, example x history x feature."""
        if self.attention is None:
            raise ValueError("attention weights require a network built with `attention=True`")
        with torch.no_grad():
            states, _ = self.lstm(torch.from_numpy(windows).to(self.head.weight.device).transpose(0, 1))
            return self.attention.compute_weights(states).squeeze(2).T.cpu().numpy()


def compute_correlation(output: Tensor, labels: Tensor) -> Tensor:
    """Return the differentiable Pearson correlation, or 0 if either input is constant."""
    output = output - output.mean()
    labels = labels - labels.mean()
    covariance = (output * labels).mean()
    return covariance / torch.sqrt(output.square().mean() * labels.square().mean() + _CORRELATION_EPSILON)
