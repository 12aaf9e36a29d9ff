"""The ecosystems that Blueprint reads. A new one is a module with a `Reader`, and an entry here."""

from nodes.project.ecosystems.bundler import BUNDLER
from nodes.project.ecosystems.cargo import CARGO
from nodes.project.ecosystems.composer import COMPOSER
from nodes.project.ecosystems.go import GO
from nodes.project.ecosystems.javascript import JAVASCRIPT
from nodes.project.ecosystems.maven import MAVEN
from nodes.project.ecosystems.nuget import NUGET
from nodes.project.ecosystems.python import PYTHON

READERS = (PYTHON, JAVASCRIPT, GO, CARGO, BUNDLER, MAVEN, COMPOSER, NUGET)
