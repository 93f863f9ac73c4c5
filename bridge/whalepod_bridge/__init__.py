"""The front ends of a runtime: the websocket server, the command line and ACP."""
