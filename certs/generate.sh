#!/bin/sh
# Makes a CA and a serving certificate for the webhook. See docs/guides/certificates.md.
# Run again on the same folder, it keeps the CA and renews the certificate, so the CA bundle stays valid.
set -eu

if [ $# -ne 3 ]; then
  echo "usage: [DAYS=365] $0 SERVICE NAMESPACE FOLDER" >&2
  exit 2
fi
for label in "$1" "$2"; do
  case $label in
    '' | *[!abcdefghijklmnopqrstuvwxyz0-9-]*)
      echo "$0: a Service or namespace name has only lower-case letters, digits and dashes" >&2
      exit 2
      ;;
  esac
done
host="$1.$2.svc"

umask 077
mkdir -p -- "$3"
cd -- "$3"
work=$(mktemp -d ./work.XXXXXX)
trap 'rm -rf "$work"' EXIT

cat >"$work/openssl.cnf" <<CONFIG
[req]
distinguished_name = name
[name]
[ca]
basicConstraints = critical, CA:true, pathlen:0
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[leaf]
basicConstraints = critical, CA:false
keyUsage = critical, digitalSignature
extendedKeyUsage = serverAuth
authorityKeyIdentifier = keyid
subjectAltName = DNS:$host
CONFIG

new_key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1"; }

if [ ! -e ca.crt ]; then
  [ -e ca.key ] || new_key ca.key
  openssl req -config "$work/openssl.cnf" -x509 -new -sha256 -key ca.key -subj /CN=lbwarden-ca \
    -days 3650 -extensions ca -out ca.crt
fi

new_key "$work/tls.key"
openssl req -config "$work/openssl.cnf" -new -key "$work/tls.key" -subj /CN=lbwarden -out "$work/tls.csr"
openssl x509 -req -sha256 -in "$work/tls.csr" -CA ca.crt -CAkey ca.key -set_serial "0x$(openssl rand -hex 16)" \
  -days "${DAYS:-365}" -extfile "$work/openssl.cnf" -extensions leaf -out "$work/tls.crt"
mv "$work/tls.key" "$work/tls.crt" .

echo "Wrote tls.crt and tls.key for $host, signed by ca.crt. Keep ca.key out of the cluster."
