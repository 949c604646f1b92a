#!/usr/bin/env node
// A package manager links this file at install time, which in a checkout is before dist/ exists.
import '../dist/config/main.js';
