/* The agent's side of include/thrashcam/thrashcam.h and of io.thrashcam.Thrashcam. It runs on application threads. */
#pragma once

/* Once the agent is watching. Until then every call acts as if it were absent. */
void api_open(void);
