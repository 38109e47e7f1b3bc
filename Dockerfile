# NODE_IMAGE builds the bundle and gives /usr/local/bin/node and its licence, /usr/local/LICENSE.
# RUNTIME_IMAGE needs glibc, libstdc++ and /usr/bin/env.
ARG NODE_IMAGE=node:24-bookworm-slim
ARG RUNTIME_IMAGE=debian:bookworm-slim

# The bundle is plain JavaScript and no later stage runs a command, so any architecture builds without emulation.
FROM --platform=$BUILDPLATFORM ${NODE_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.js --image && mkdir /commands && ln -s /opt/lbwarden/dist/lbwarden.js /commands/lbwarden

FROM ${NODE_IMAGE} AS runtime-node

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title=lbwarden org.opencontainers.image.licenses=Apache-2.0
COPY --from=runtime-node /usr/local/bin/node /usr/local/bin/node
COPY --from=runtime-node /usr/local/LICENSE /usr/local/share/doc/node/LICENSE
COPY --from=build /src/package.json /src/LICENSE /opt/lbwarden/
COPY --from=build /src/dist /opt/lbwarden/dist
COPY --from=build /commands/ /usr/local/bin/
ENV NODE_ENV=production
# A number, so that the kubelet can tell that it is not root. Any other id works too.
USER 65532:65532
ENTRYPOINT ["lbwarden"]
CMD ["--help"]
