"""PILSA's vectors as an ESN's inputs: the network judges adjectives that it was never taught."""

from cogmodels import ESN
from concepts import PILSA

taught = {"happy": 1, "pleasant": 1, "kind": 1, "sad": 0, "unpleasant": 0, "unkind": 0}
new = ["joyful", "cheerful", "miserable", "gloomy"]

space = PILSA().fit("wordnet")
net = ESN(units=100, solver="ridge", word_vectors=space).fit(
    [f"very {word}" for word in taught], [[value] for value in taught.values()], vocabulary=new
)
judged = dict(zip(new, net.predict([f"very {word}" for word in new])[:, 0].tolist(), strict=True))
print(judged)
