import { ACCOUNT, type Cloud } from './cloud.ts';
import { jsonReply, mediaTypeOf, type Received, type Reply } from './message.ts';
import { invalid, Refusal } from './refusal.ts';

const GRANT = 'urn:ibm:params:oauth:grant-type:';

function jwtPart(value: object): string {
  return Buffer.from(JSON.stringify(value)).toString('base64url');
}

/** Issues tokens for any API key or trusted profile, and knows them again. */
export class Iam {
  /** When each token expires, in epoch seconds; oldest first. */
  readonly #tokens = new Map<string, number>();

  constructor(private readonly cloud: Cloud) {}

  issue(request: Received): Reply {
    const fault = this.#faultIn(request);
    if (fault) {
      const [errorCode, errorMessage] = fault;
      const context = { requestId: this.cloud.random.uuid(), url: 'https://iam.simulator.invalid' };
      return jsonReply(400, { errorCode, errorMessage, context });
    }
    const iat = Math.floor(this.cloud.now() / 1000);
    for (const [token, expiry] of this.#tokens) {
      if (expiry > iat) break;
      this.#tokens.delete(token);
    }
    const life = this.cloud.settings.tokenLifeSeconds;
    const claims = { iam_id: 'iam-ServiceId-sandbox', account: { valid: true, bss: ACCOUNT }, iat, exp: iat + life };
    const token = [{ alg: 'RS256', typ: 'JWT' }, claims, { nonce: this.cloud.random.uuid() }].map(jwtPart).join('.');
    this.#tokens.set(token, claims.exp);
    return jsonReply(200, { access_token: token, token_type: 'Bearer', expires_in: life, expiration: claims.exp });
  }

  #faultIn(request: Received): [code: string, message: string] | undefined {
    if (mediaTypeOf(request) !== 'application/x-www-form-urlencoded') return ['BXNIM0109E', 'The body must be a form.'];
    const form = new URLSearchParams(request.text);
    const has = (name: string): boolean => Boolean(form.get(name));
    switch (form.get('grant_type')) {
      case `${GRANT}apikey`: {
        const known = has('apikey') && !this.cloud.settings.rejectedApiKeys.includes(form.get('apikey') ?? '');
        return known ? undefined : ['BXNIM0415E', 'The API key is unknown.'];
      }
      case `${GRANT}cr-token`: {
        const complete = has('cr_token') && (has('profile_id') || has('profile_name'));
        return complete ? undefined : ['BXNIM0109E', 'cr_token and profile_id or profile_name are required.'];
      }
      default:
        return ['BXNIM0103E', 'The grant type is unknown.'];
    }
  }

  authenticate({ headers }: Received): void {
    const token = /^Bearer (.+)$/.exec(headers.get('authorization') ?? '')?.[1];
    if (token === undefined) throw new Refusal(401, 'token_missing', 'The request has no bearer token.');
    if ((this.#tokens.get(token) ?? -Infinity) * 1000 <= this.cloud.now()) {
      throw new Refusal(401, 'token_invalid', 'The token is unknown, expired or revoked.');
    }
  }

  revoke(): void {
    this.#tokens.clear();
  }

  /** Resource Manager's look-up, which needs the account from the token's `account.bss` claim. */
  resourceGroups(request: Received): Reply {
    this.authenticate(request);
    const account = request.query.get('account_id');
    if (!account) throw invalid('account_id is required.');
    if (account !== ACCOUNT) throw new Refusal(403, 'not_authorized', "That is not the token's account.");
    const name = request.query.get('name');
    const resources = [...this.cloud.resourceGroups.values()]
      .filter((group) => name === null || group.name === name)
      .map((group) => ({ ...group, account_id: ACCOUNT, state: 'ACTIVE', default: group.id === 'default' }));
    return jsonReply(200, { resources });
  }
}
