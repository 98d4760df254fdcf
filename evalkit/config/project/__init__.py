"""The project file, `evalkit.yaml`: a team's config, which lies under the command line's."""
