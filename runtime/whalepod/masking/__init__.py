"""Secrets by value: finding them in text, and showing a mask in their place.

`text/redaction.py` is for the API keys that Whalepod itself holds, which no child, client or file may get.
This is for the user's other secrets, which commands need and the model does not.
"""
