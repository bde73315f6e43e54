// node oidc_provider.js CALLBACK: the npm OpenID provider, with a form that asks for no password.
// A user name is SUBJECT or SUBJECT,EMAIL,GROUP...; the group "overage" is sent as Entra ID sends too many.
const http = require("node:http");

async function main(callback) {
  console.warn = console.info = () => {};
  const { default: Provider } = await import("oidc-provider");
  const server = http.createServer();
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const said = new Map();
  const provider = new Provider(issuer, {
    clients: [{ client_id: "turnproof", client_secret: "the-client-secret", redirect_uris: [callback] }],
    pkce: { required: () => true },
    claims: { openid: ["sub"], email: ["email"], profile: ["name", "groups", "hasgroups"] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...said.get(sub) }) }),
  });
  const answer = provider.callback();
  server.on("request", async (request, response) => {
    if (!request.url.startsWith("/interaction/")) return answer(request, response);
    const login = new URL(request.url, issuer).searchParams.get("login");
    if (!login) {
      response.setHeader("Content-Type", "text/html");
      return response.end('<link rel="icon" href="data:,"><form><input name="login"><button>Go on</button></form>');
    }
    if (login === "refuse") return provider.interactionFinished(request, response, { error: "access_denied" });
    const [sub, email, ...groups] = login.split(",");
    said.set(sub, { name: sub.toUpperCase(), email, ...(groups[0] === "overage" ? { hasgroups: true } : { groups }) });
    const grant = new provider.Grant({ accountId: sub, clientId: "turnproof" });
    grant.addOIDCScope("openid profile email");
    const result = { login: { accountId: sub }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  });
  console.log(issuer);
  process.stdin.on("end", () => process.exit()).resume();
}

main(process.argv[2]);
