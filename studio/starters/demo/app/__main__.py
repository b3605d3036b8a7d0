"""Ask the flow one question: python -m app "How long does a refund take?" """

import sys

from app.graph import graph

if len(sys.argv) < 2:
    sys.exit('Usage: python -m app "How long does a refund take?"')

state = graph.invoke({"messages": [("human", " ".join(sys.argv[1:]))]})
print(state["messages"][-1].text)
