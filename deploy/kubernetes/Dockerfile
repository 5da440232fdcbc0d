# An image for `--on kubernetes` that already has Brain's programs, so that they need not be sent to each
# pod. Build it from the root of Brain's source, at the version that your daemon has:
#   docker build --file deploy/kubernetes/Dockerfile --tag REGISTRY/agents:1 .
FROM rust:1.95-bookworm AS brain
COPY . /source
RUN cargo install --locked --path /source --root /brain

# Replace this stage with your own toolchain. It needs sh, git and your agent's CLI.
FROM node:22-bookworm
RUN npm install --global @anthropic-ai/claude-code @openai/codex
COPY --from=brain /brain/bin/ /usr/local/bin/
