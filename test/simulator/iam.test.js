import t from 'tap';
import { API_KEY_GRANT, outcome, session } from './session.js';

const claimsOf = (token) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url'));

t.test('a token works until it expires or is revoked', async (t) => {
  const { login, call, wait, control } = session({ tokenLifeSeconds: 60 });
  wait(59_999);
  t.equal(outcome(call('GET', '/subnets')), '200');
  wait(1);
  t.equal(outcome(call('GET', '/subnets')), '401 token_invalid');
  const { body } = login();
  t.match(
    [body, claimsOf(body.access_token)],
    [
      { token_type: 'Bearer', expires_in: 60, expiration: 120 },
      { iat: 60, exp: 120 },
    ],
  );
  const status = () => call('GET', '/subnets', undefined, { authorization: `Bearer ${body.access_token}` }).status;
  t.equal(status(), 200);
  control('DELETE', '/tokens');
  t.equal(status(), 401);
});

t.test("API keys and trusted profiles get tokens; the rest gets an error in IAM's shape", async (t) => {
  const { sim, login } = session();
  const profile = 'grant_type=urn:ibm:params:oauth:grant-type:cr-token&cr_token=a';
  const forms = [`${profile}&profile_id=a`, `${profile}&profile_name=a`, profile, 'grant_type=password'];
  t.same(
    forms.map((form) => login(form).status),
    [200, 200, 400, 400],
  );
  t.equal(
    sim.handle({ method: 'POST', path: '/identity/token', body: API_KEY_GRANT }).status,
    400,
    'not declared as a form',
  );
  sim.configure({ rejectedApiKeys: ['key'] });
  t.match(login(), { status: 400, body: { errorCode: 'BXNIM0415E' } });
  sim.configure({ rates: { tokenError: 1 } });
  t.equal(login().status, 503);
});

t.test("resource groups are looked up in the token's account", async (t) => {
  const { sim, authorization, control } = session();
  control('POST', '/resource_groups', { name: 'team', id: 'abc' });
  const lookUp = (query) =>
    sim.handle({ method: 'GET', path: `/v2/resource_groups?${query}`, headers: { authorization } });
  const account = `account_id=${claimsOf(authorization).account.bss}`;
  t.match(lookUp(`${account}&name=team`).body.resources, { length: 1, 0: { id: 'abc' } });
  t.same(lookUp(`${account}&name=absent`).body.resources, []);
  t.same([lookUp('name=team').status, lookUp('account_id=other').status], [400, 403]);
});
