"""The work that is sent to a model: summaries and exact token counts. All of it leaves through `job.ModelJob`."""
