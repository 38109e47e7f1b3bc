// Regions and host names of the clouds. These are patterns and not lists, as both clouds keep opening regions.

/** A region becomes part of the host name that gets our credentials, so only one DNS label of this form passes. */
export function isVpcRegion(region: string): boolean {
  return /^[a-z]{2}-[a-z]{2,12}\d?$/.test(region);
}

export function isAwsRegion(region: string): boolean {
  return /^[a-z]{2,4}(-[a-z]{1,16}){1,3}-\d{1,2}$/.test(region);
}

/** Whether a cloud gave this host name to a load balancer, as opposed to a DNS name of the user's own. */
export function isCloudHostname(host: string): boolean {
  return /\.(appdomain\.cloud|amazonaws\.com(\.cn)?|on\.aws)\.?$/i.test(host);
}
