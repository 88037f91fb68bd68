# A project as it was stored under format 1. Never edit it, nor what it rendered.
format: 1
vars: {bucket: "gs://runs"}
defaults:
  labels: {team: vision}
profiles:
  pool: {extends: "h100:8", node_selector: {pool: a}}
targets:
  new: {trainer: "2.3"}
  middle: {trainer: "2.2"}
  old: {trainer: "2.1"}
