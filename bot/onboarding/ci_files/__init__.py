"""The workflows and Jenkinsfiles that `init` wrote, as their owners have edited them since."""
