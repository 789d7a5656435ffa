import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync, watchFile } from 'node:fs';
import type { SecureContextOptions, Server } from 'node:tls';
import { Gauge, type Registry } from 'prom-client';
import { messageOf, SettingError } from '../errors.ts';
import { readSetting } from '../settings/readers.ts';
import type { SettingsOf } from '../settings/table.ts';
import type { Log } from '../telemetry/log.ts';

function readPem<T>(setting: string, file: string, parse: (pem: Buffer) => T, what: string): [pem: Buffer, parsed: T] {
  const pem = readSetting(setting, () => readFileSync(file));
  try {
    return [pem, parse(pem)];
  } catch {
    throw new SettingError(setting, `${file} is not a ${what}`);
  }
}

const toCertificate = (pem: Buffer): X509Certificate => new X509Certificate(pem);

export interface Tls extends SecureContextOptions {
  /** When the certificate expires, in milliseconds since the epoch. */
  readonly expiresAt: number;
}

export function readTls(flags: SettingsOf<'serve'>): Tls {
  const [cert, certificate] = readPem('--tls-cert-file', flags.tlsCertFile, toCertificate, 'PEM certificate');
  const [key, privateKey] = readPem('--tls-private-key', flags.tlsPrivateKey, createPrivateKey, 'PEM private key');
  if (!certificate.checkPrivateKey(privateKey)) {
    throw new SettingError('--tls-private-key', `${flags.tlsPrivateKey} is not the key of --tls-cert-file`);
  }
  const expiresAt = Date.parse(certificate.validTo);
  if (expiresAt < Date.now()) {
    throw new SettingError('--tls-cert-file', `${flags.tlsCertFile} expired on ${certificate.validTo}`);
  }
  const minVersion = flags.minTlsVersion === 'tls1_3' ? 'TLSv1.3' : 'TLSv1.2';
  return { cert, key, minVersion, ciphers: flags.tlsCiphers || undefined, expiresAt };
}

/** The `caBundle`, in base64. Undefined if the API server is to use its own trusted roots. */
export function readCaBundle({ clientCaFile }: SettingsOf<'serve'>): string | undefined {
  if (!clientCaFile) return undefined;
  return readPem('--client-ca-file', clientCaFile, toCertificate, 'PEM certificate')[0].toString('base64');
}

/** Polls, because a mounted Secret changes by a swap of symbolic links that file events miss. */
export function onChange(files: readonly string[], react: () => void): void {
  for (const file of new Set(files)) watchFile(file, { interval: 1000, persistent: false }, react);
}

/** Exports the certificate's expiry as a metric, and with `--reload-cert` reloads the certificate when it changes. */
export function followCertificate(
  flags: SettingsOf<'serve'>,
  first: Tls,
  server: Server,
  registry: Registry,
  log: Log,
): void {
  const expiry = new Gauge({
    name: 'vpa_webhook_certificate_expiry_timestamp_seconds',
    help: 'When the certificate that is served ends.',
    registers: [registry],
  });
  expiry.set(first.expiresAt / 1000);
  if (!flags.reloadCert) return;
  onChange([flags.tlsCertFile, flags.tlsPrivateKey], () => {
    try {
      const tls = readTls(flags);
      server.setSecureContext(tls);
      expiry.set(tls.expiresAt / 1000);
      log('info', 'reloaded the certificate');
    } catch (error) {
      log('error', 'kept the old certificate', { error: messageOf(error) });
    }
  });
}
