"""Access to models: every call by agent, coach or grader passes a `ManagedLlm`."""
