"""A chat app as Streamlit's users write one, with a scripted model.

Its arguments are a folder shared with the test, and "addresses" if conversations are to have them.
"""

import json
import sys
import time
import uuid
from pathlib import Path

import streamlit as st

folder = Path(sys.argv[1])
place = st.query_params if sys.argv[2] == "addresses" else st.session_state


@st.cache_resource
def conversations():
    return {}


def answer(prompt):
    reply = json.loads((folder / "replies.json").read_text("utf-8")).get(prompt, {"text": "No reply is scripted."})
    text = reply["text"]
    yield text[: len(text) // 2]
    while reply.get("pause") and not (folder / "resume").exists():
        time.sleep(0.05)
        st.session_state.get("paused")  # Streamlit stops a script only when the script calls it.
    if reply.get("failure"):
        raise RuntimeError(reply["failure"])
    yield text[len(text) // 2 :]


turns = conversations().get(place.get("c"), [])
for role, said in turns:
    st.chat_message(role).markdown(said)

if sent := st.chat_input(accept_file="multiple", submit_mode="stop"):
    if not turns:
        place["c"] = uuid.uuid4().hex
        conversations()[place["c"]] = turns
    files = {file.name: file.getvalue().decode() for file in sent.files}
    with (folder / "sends.jsonl").open("a") as log:
        print(json.dumps({"conversation": place["c"], "prompt": sent.text, "files": files or None}), file=log)
    turns.append(("user", sent.text))
    st.chat_message("user").markdown(sent.text)
    turns.append(("assistant", st.chat_message("assistant").write_stream(answer(sent.text))))
